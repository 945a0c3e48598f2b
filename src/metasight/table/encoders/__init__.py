"""One file per way of turning typed columns into the numbers that learners see."""
