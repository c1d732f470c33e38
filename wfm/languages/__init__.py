"""What wfm knows of each programming language and its tools."""
