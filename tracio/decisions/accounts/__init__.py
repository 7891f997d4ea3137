"""Importing the accounts that a site had before it used tracio."""
