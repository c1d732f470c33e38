"""What wfm keeps on disk, and how it reads what others have written.

Any file:   `files` (writing), `inputs` (reading), `links`, `locks`, `places`
Secrets:    `redact`, `env_files`, `untracked_files`, `known_values`
Formats:    `record`, `versions`, `derived`, `yamlfile`, `yamlparse`, `xmlfile`, `jsonc`
Runs:       `runs` (the log), `standings` (a quick look), `homes` (on other branches), `guards`,
            `local_events` (what the log leaves out)
Routing:    `requests`, `request_journal`
Memory:     `bank_location`
Caches:     `shelf`, `stamps`
"""
