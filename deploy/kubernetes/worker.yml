# Runs the cycle. Scale it by the queue's backlog.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: alma-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: alma-worker }
  template:
    metadata:
      labels: { app: alma-worker }
    spec:
      hostUsers: false # required for an unmasked /proc
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001 }
      containers:
        - name: alma
          image: alma
          args: [worker]
          envFrom: [{ secretRef: { name: alma } }]
          env: [{ name: ALMA_PRIVATE_KEY_FILE, value: /run/key/app.pem }]
          resources:
            # Whole cores of its own keep measurements quiet.
            requests: { cpu: "2", memory: 6Gi }
            limits: { cpu: "2", memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            # All that bubblewrap needs. It needs no capability, no root and no privileged mode.
            seccompProfile: { type: Unconfined } # to make user namespaces
            appArmorProfile: { type: Unconfined } # to mount inside them
            procMount: Unmasked # to mount a fresh /proc
          volumeMounts:
            - { name: key, mountPath: /run/key, readOnly: true }
            - { name: state, mountPath: /var/lib/alma }
            - { name: temporary, mountPath: /tmp }
      volumes:
        - { name: key, secret: { secretName: alma-key, defaultMode: 288 } } # 0440
        - { name: state, emptyDir: { sizeLimit: 40Gi } }
        - { name: temporary, emptyDir: { sizeLimit: 256Mi } }
