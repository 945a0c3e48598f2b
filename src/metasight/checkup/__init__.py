"""What is wrong or notable in a user's own table."""
