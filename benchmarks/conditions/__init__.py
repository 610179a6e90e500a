"""The groups, corpora and capture conditions under which the stated rate is checked: one module per trait."""
