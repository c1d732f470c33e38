retries = 3
limit = 1
