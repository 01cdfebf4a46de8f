"""What makes two runs the same experiment: their spec, the user's files and the packages."""
