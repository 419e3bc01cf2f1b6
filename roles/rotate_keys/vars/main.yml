---
_rotate_keys_stages: [staged, primary, distrusted]
