"""The release, for the layers that may not import `wfm` itself."""

VERSION = "0.1.0"
