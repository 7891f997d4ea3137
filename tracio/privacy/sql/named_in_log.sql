site = {{ site }} AND cityHash64(subject) IN {{ hashes }}
