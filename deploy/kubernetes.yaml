# Two hosts on a Redis and a ClickHouse that you run. docs/containers.md has the steps, and makes the Secret.
# Run that Redis with `--appendonly yes --maxmemory 2gb --maxmemory-policy noeviction`, in a pod with twice that memory.
# It is a StatefulSet so that a pod gets its volume back, with the events that still wait there.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tracio
spec:
  serviceName: tracio-pods
  replicas: 2
  selector:
    matchLabels: { app: tracio }
  template:
    metadata:
      labels: { app: tracio }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8081" }
    spec:
      # Kubernetes would otherwise set TRACIO_PORT to the address of the Service.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: tracio }
      containers:
        - name: tracio
          image: tracio:slim # as your registry names it
          envFrom:
            - secretRef: { name: tracio } # TRACIO_SECRET, TRACIO_REDIS and TRACIO_CLICKHOUSE
          env:
            # A folder of tracio's own, since the volume belongs to root.
            - { name: TRACIO_DATA_DIR, value: /data/tracio }
            - { name: TRACIO_DEMO_SITE, value: "false" }
            - { name: TRACIO_TRUSTED_PROXY, value: 10.0.0.0/8 } # narrow it to your ingress controller's pods
          ports:
            - { name: public, containerPort: 8080 }
            - { name: admin, containerPort: 8081 }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { cpu: "2", memory: 2Gi }
          startupProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: { path: /readyz, port: public }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Goes on serving until the Services have dropped the pod. SIGTERM then finishes the requests in flight.
            preStop:
              exec: { command: [sleep, "10"] }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
# For browsers: point your Ingress here.
apiVersion: v1
kind: Service
metadata:
  name: tracio
spec:
  selector: { app: tracio }
  ports:
    - { name: public, port: 8080, targetPort: public }
---
# For your backends and analysts. Keep it off the internet.
apiVersion: v1
kind: Service
metadata:
  name: tracio-admin
spec:
  selector: { app: tracio }
  ports:
    - { name: admin, port: 8081, targetPort: admin }
---
apiVersion: v1
kind: Service
metadata:
  name: tracio-pods
spec:
  clusterIP: None
  selector: { app: tracio }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tracio
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: tracio }
