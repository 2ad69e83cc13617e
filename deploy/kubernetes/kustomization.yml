# Needs the secrets `alma` and `alma-key`: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: alma
resources: [receiver.yml, worker.yml]
images:
  - { name: alma, newName: registry.example.com/alma, newTag: 0.1.0 }
