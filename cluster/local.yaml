# Your own machines, each with Docker and SSH access, on a network that you trust.
# Set the addresses and the user, then from the checkout: ray up cluster/local.yaml
cluster_name: gantune
auth_mode: token  # `ray up` copies ~/.ray/auth_token to the cluster

provider:
  type: local
  head_ip: 192.168.0.10
  worker_ips: [192.168.0.11, 192.168.0.12]
auth: {ssh_user: ubuntu, ssh_private_key: ~/.ssh/id_ed25519}

docker:
  image: rayproject/ray:2.61.0-py311-cu128
  container_name: gantune
  run_options: [--ulimit nofile=65536:65536]
  # Results outlive the container in this volume.
  head_run_options: [--volume=gantune-results:/home/ray/gantune-results]

# The checkout is copied only to install its libraries. Each job brings the code that it runs.
file_mounts: {~/gantune-source: .}
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]
setup_commands:
  - rm -rf /tmp/source && cp -r ~/gantune-source /tmp/source
  - pip install --quiet --constraint /tmp/source/constraints.txt /tmp/source
head_setup_commands:
  - sudo chown ray ~/gantune-results

# The dashboard and the Jobs API listen on the head's loopback; `ray dashboard` reaches them through SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
