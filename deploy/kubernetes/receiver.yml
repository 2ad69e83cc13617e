# Stores webhooks and serves the pages. It runs no repository's code.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: alma-receiver
spec:
  replicas: 2
  selector:
    matchLabels: { app: alma-receiver }
  template:
    metadata:
      labels: { app: alma-receiver }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001 }
      containers:
        - name: alma
          image: alma
          args: [serve, --workers, "0"]
          envFrom: [{ secretRef: { name: alma } }]
          env: [{ name: ALMA_PRIVATE_KEY_FILE, value: /run/key/app.pem }]
          ports: [{ name: http, containerPort: 3000 }]
          readinessProbe: { httpGet: { path: /readyz, port: http } }
          livenessProbe: { httpGet: { path: /healthz, port: http }, initialDelaySeconds: 20 }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: key, mountPath: /run/key, readOnly: true }
            - { name: state, mountPath: /var/lib/alma }
            - { name: temporary, mountPath: /tmp }
      volumes:
        - { name: key, secret: { secretName: alma-key, defaultMode: 288 } } # 0440
        - { name: state, emptyDir: { sizeLimit: 64Mi } }
        - { name: temporary, emptyDir: { sizeLimit: 256Mi } }
---
apiVersion: v1
kind: Service
metadata:
  name: alma
spec:
  selector: { app: alma-receiver }
  ports: [{ name: http, port: 80, targetPort: http }]
