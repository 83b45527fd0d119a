# An autoscaling cluster of AWS machines, for `ray up cluster/vm-launcher.yaml`.
# Build cluster/Containerfile, push it, and put its name in `image` below.
cluster_name: intervalbench
max_workers: 6
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: intervalbench:latest
  container_name: intervalbench

head_node_type: head
available_node_types:
  head:
    # The head's cores are for the driver and the Tuners.
    resources: {CPU: 0}
    node_config: {InstanceType: m6i.xlarge}
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config: {InstanceType: c6i.4xlarge}
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 4, GPU: 1}
    node_config: {InstanceType: g5.xlarge}

# The image has everything.
cluster_synced_files: []
setup_commands: []

head_start_ray_commands:
  - ray stop
  # Version 2 of the autoscaler tells the study how large the cluster can grow.
  - >-
    RAY_enable_autoscaler_v2=1 ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
