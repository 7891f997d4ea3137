"""Sites as code: a file that says how sites should be, and the changes that make them so."""
