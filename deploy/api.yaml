apiVersion: apps/v1
kind: Deployment
metadata:
  name: twinserve-api
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: twinserve
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: twinserve
        app.kubernetes.io/component: api
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add variables of its own that begin with TWINSERVE_.
      enableServiceLinks: false
      # So that the pause container is process 1, and reaps the children of a process that was killed.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: api
          image: twinserve
          args: [serve, --host, 0.0.0.0, --job-slots, "0"]
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: twinserve
          env:
            - name: TWINSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: twinserve
                  key: database-url
            - name: TWINSERVE_API_KEY
              valueFrom:
                secretKeyRef:
                  name: twinserve
                  key: api-key
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 8Gi}
          # It listens only once it has migrated the database, which may take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          # Not /readyz: an outage of the database would take away every pod, though each can still predict.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests keep coming until every node has heard that the pod is going.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: twinserve
spec:
  selector:
    app.kubernetes.io/name: twinserve
    app.kubernetes.io/component: api
  ports:
    - name: http
      port: 8000
      targetPort: http
