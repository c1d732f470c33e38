"""What wfm keeps on disk, and how it reads what others have written.

Any file:   `files` (writing), `inputs` (reading), `links`, `locks`, `places`, `redact`
Formats:    `record`, `versions`, `derived`, `yamlfile`, `yamlparse`, `xmlfile`
Runs:       `runs` (the log), `standings` (a quick look), `homes` (on other branches), `guards`
Routing:    `requests`, `request_journal`
Memory:     `bank_location`
Caches:     `shelf`, `stamps`
"""
