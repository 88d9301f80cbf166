{{- if not .Values.apiUrl }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "r4.metadata" (list . "server") | nindent 2 }}
spec:
  replicas: {{ .Values.server.replicas | default 1 }}
  {{- /* A server of release 0.1 orders its writes within its own process, so it must end before another starts. */}}
  {{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-server" (include "r4.name" .)) }}
  {{- if and $running (not (dig "spec" "template" "metadata" "annotations" "r4/shares-the-store" "" $running)) }}
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels: {{- include "r4.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "r4.selector" (list . "server") | nindent 8 }}
      annotations:
        r4/shares-the-store: "true"
        checksum/secrets: {{ cat .Values.auth.token .Values.mongodb.password (dig "secretKey" "value" "" .Values.AsMap) | sha256sum | quote }}
        {{- with .Values.server.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "r4.pod" . | nindent 6 }}
      affinity: {{- include "r4.affinity" . | nindent 8 }}
      volumes: {{- include "r4.volumes" . | nindent 8 }}
      containers:
        - name: server
          image: {{ include "r4.image" (list . "server") }}
          {{- include "r4.container" . | nindent 10 }}
          command: [r4, serve, --host, 0.0.0.0, --port, "3010", --no-scheduler]
          env:
            {{- $own := dict "R4_FEEDS" (join " " .Values.feeds) "R4_OPEN_ACCESS" (.Values.auth.openAccess | default "") }}
            {{- /* Commands run with `kubectl exec` then write through the server, not past it. */}}
            {{- $_ := set $own "KNOWLEDGE_BASE_API_URL" "http://127.0.0.1:3010" }}
            {{- include "r4.env" (list . (merge $own (include "r4.accessVariables" . | fromYaml))) | nindent 12 }}
            {{- include "r4.accessSecrets" . | trim | nindent 12 }}
            - name: R4_MONGODB_URI
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.mongodb.existingSecret | default (printf "%s-mongodb" (include "r4.name" .)) | quote }}
                  key: uri
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - {name: main, containerPort: 3010}
          # The Service goes on sending requests for a moment after a pod is told to end.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          startupProbe:
            httpGet: {path: /healthz, port: main}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 100
          readinessProbe:
            httpGet: {path: /healthz, port: main}
            timeoutSeconds: 8
          # /healthz also fails while MongoDB is away, which a restart does not mend.
          livenessProbe:
            tcpSocket: {port: main}
            periodSeconds: 20
          resources: {{- toYaml .Values.server.resources | nindent 12 }}
          volumeMounts: {{- include "r4.volumeMounts" . | nindent 12 }}
---
{{ include "r4.service" (list . "server" 3010 .Values.server.service.type) }}
{{- end }}
