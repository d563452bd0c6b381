# docs/kubernetes.md says how to make the image and the secret, which are not here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - api.yaml
  - worker.yaml
images:
  - name: twinserve
    newName: registry.example.com/twinserve
    newTag: 0.2.0
configMapGenerator:
  - name: twinserve
    literals:
      # The API refuses a job that would pass this, so it must not take a default from its own limit.
      - TWINSERVE_MEMORY_BUDGET=2GiB
