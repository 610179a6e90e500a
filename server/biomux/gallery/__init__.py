"""Who is enrolled: the SQL record, the Redis cache, and the search indexes."""
