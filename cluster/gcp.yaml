# A CPU head and up to 8 spot GPU workers on Google Cloud, which scale to zero.
# Set project_id, then from the checkout: ray up cluster/gcp.yaml
cluster_name: gantune
auth_mode: token  # `ray up` copies ~/.ray/auth_token to the cluster
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: my-project
  region: us-central1
  availability_zone: us-central1-a
auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the driver and MLflow have the head to themselves
    node_config:
      machineType: n2-standard-4
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 200
            # It needs Docker and an NVIDIA driver.
            sourceImage: projects/deeplearning-platform-release/global/images/family/common-cu128-ubuntu-2204-nvidia-570
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      machineType: g2-standard-8  # with one NVIDIA L4
      disks: *disks
      metadata: {items: [{key: install-nvidia-driver, value: "True"}]}
      scheduling: {provisioningModel: SPOT, instanceTerminationAction: DELETE, onHostMaintenance: TERMINATE}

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
  - pip install --quiet google-api-python-client cryptography

# The dashboard and the Jobs API listen on the head's loopback; `ray dashboard` reaches them through SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
