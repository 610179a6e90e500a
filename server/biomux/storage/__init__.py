"""What is stored: the SQL record, its encryption, the Redis cache, and exports."""
