"""Works out which commands a shell script would run, without running it."""
