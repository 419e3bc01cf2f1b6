---
sandbox_state: started
sandbox_cloud: aws
sandbox_options: {}
