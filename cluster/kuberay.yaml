# One search as a KubeRay RayJob: a CPU head and up to 8 GPU workers, which scale to zero.
# Push the image that cluster/Dockerfile builds, name it below, then: kubectl apply -f cluster/kuberay.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gantune-results}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: gantune}
spec:
  entrypoint: python -m gantune run fx
  backoffLimit: 2  # each retry resumes from the volume
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 86400  # the head stays for a day, for `gantune fetch`
  rayClusterSpec:
    rayVersion: 2.61.0
    enableInTreeAutoscaling: true
    autoscalerOptions: {idleTimeoutSeconds: 300}
    authOptions: {mode: token}
    headGroupSpec:
      # Reachable only inside Kubernetes, or through `kubectl port-forward`.
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          securityContext: {fsGroup: 100}
          containers:
            - name: ray-head
              image: &image registry.example.com/gantune:0.1.0
              env:
                # What the autoscaler can add. Keep it in step with workerGroupSpecs.
                - name: GANTUNE_NODE_TYPES
                  value: "{gpu: {resources: {CPU: 4, GPU: 1}, max_workers: 8}}"
              resources:
                limits: {cpu: 2, memory: 8Gi}
              volumeMounts: [{name: results, mountPath: /home/ray/gantune-results}]
          volumes:
            - name: results
              persistentVolumeClaim: {claimName: gantune-results}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            # Add your provider's nodeSelector here to ask for spot machines.
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: ray-worker
                image: *image
                resources:
                  limits: {cpu: 4, memory: 14Gi, nvidia.com/gpu: 1}
