"""Taking erased and expired events off the disks."""
