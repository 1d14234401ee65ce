config:
  type: cloud
  networking:
    type: limited
    allowed_hosts: [nodejs.org]
