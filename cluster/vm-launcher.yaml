# An autoscaling cluster of AWS machines, for `ray up cluster/vm-launcher.yaml`.
# Build cluster/Containerfile, push it, and put its name in `image` below.
# Give `submit` the option --workers 64, which is the size of the cpu nodes. Without it, GPU nodes
# would be started for CPU work too.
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
    # The head's cores are for the driver and Ray Tune.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # The image takes several GB, in addition to the machine's own software.
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config: {InstanceType: c6i.4xlarge, BlockDeviceMappings: *disk}
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 4, GPU: 1}
    node_config: {InstanceType: g5.xlarge, BlockDeviceMappings: *disk}

# The image has everything.
cluster_synced_files: []
setup_commands: []
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
