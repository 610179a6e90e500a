from biomux.sdk.bits import popcount as popcount
