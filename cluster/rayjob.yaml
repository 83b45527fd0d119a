# A study as a KubeRay job. Before `kubectl apply -f cluster/rayjob.yaml`:
#   build cluster/Containerfile, push it, and put its name in `image` below;
#   make a PersistentVolumeClaim called intervalbench-results, which only the head mounts.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: intervalbench
spec:
  # --workers is the size of the cpu group. Without it, GPU nodes would be started for CPU work too.
  entrypoint: >-
    intervalbench run experiments/full-benchmark.yaml --store /results/full-benchmark --workers 64
  shutdownAfterJobFinishes: true
  # A retry resumes from the store.
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
    headGroupSpec:
      rayStartParams:
        # The head's cores are for the driver and Ray Tune.
        num-cpus: "0"
      template:
        spec:
          restartPolicy: Never
          securityContext:
            fsGroup: 1000
          containers:
            - name: head
              image: &image intervalbench:latest
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: results, mountPath: /results}
          volumes:
            - name: results
              persistentVolumeClaim:
                claimName: intervalbench-results
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                resources:
                  requests: {cpu: "16", memory: 32Gi}
                  limits: {cpu: "16", memory: 32Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                resources:
                  requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
