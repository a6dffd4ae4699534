# A CPU head and up to 8 spot GPU workers on AWS, which scale to zero. From the checkout: ray up cluster/aws.yaml
cluster_name: gantune
auth_mode: token  # `ray up` copies ~/.ray/auth_token to the cluster
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5

# Ray's security group admits SSH, and traffic between the cluster's own machines.
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the driver and MLflow have the head to themselves
    node_config:
      InstanceType: m6i.xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}]
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}]

docker:
  image: rayproject/ray:2.61.0-py311-cu128
  head_image: rayproject/ray:2.61.0-py311-cpu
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
  - pip install --quiet boto3

# The dashboard and the Jobs API listen on the head's loopback; `ray dashboard` reaches them through SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
