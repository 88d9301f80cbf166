{{- /* Generated from workflows/r4_workflows by `r4 workflows chart`. Do not edit. */}}
{{- if include "r4.flowEnabled" (list . "sync") }}
{{- $name := include "r4.name" . }}
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {{- include "r4.metadata" (list . "sync") | nindent 2 }}
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  suspend: {{ .Values.flows.sync.suspend }}
  timezone: {{ .Values.timezone | quote }}
  workflowSpec:
    activeDeadlineSeconds: 14400
    entrypoint: flow
    podMetadata:
      labels: {{- include "r4.selector" (list . "workflow") | nindent 8 }}
    podSpecPatch: {{ .Values.argoInitlessPod | empty | ternary `{"enableServiceLinks": false, "initContainers": [{"name": "init", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}], "containers": [{"name": "wait", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}` `{"enableServiceLinks": false}` | quote }}
    securityContext: {{- toYaml .Values.podSecurityContext | nindent 6 }}
    serviceAccountName: {{ $name }}-workflow
    synchronization: {{- include "r4.mutexes" (list . "sync" (list "sync")) | nindent 6 }}
    templates:
    - activeDeadlineSeconds: 7200
      container:
        command:
        - python
        - -m
        - r4_sync
        env: {{- include "r4.stepEnv" . | nindent 10 }}
        image: {{ include "r4.image" (list . "sync") }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        resources: {{- toYaml (mergeOverwrite (fromYaml `{limits: {cpu: '2', memory: 9216Mi}, requests: {cpu: 100m, memory: 2304Mi}}`) (.Values.resources.sync | default dict)) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts: {{- include "r4.volumeMounts" . | nindent 10 }}
        envFrom: {{- toYaml .Values.envFrom | nindent 10 }}
      name: sync
      retryStrategy:
        backoff:
          duration: 15s
          factor: 2
        limit: 2
        retryPolicy: Always
    - dag:
        failFast: false
        target: sync
        tasks:
        - name: sync
          template: sync
      failFast: false
      name: flow
    ttlStrategy:
      secondsAfterCompletion: 86400
      secondsAfterSuccess: 3600
    volumes: {{- include "r4.volumes" . | nindent 6 }}
    affinity: {{- include "r4.affinity" . | nindent 6 }}
    imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 6 }}
    nodeSelector: {{- toYaml .Values.nodeSelector | nindent 6 }}
    tolerations: {{- toYaml .Values.tolerations | nindent 6 }}
  {{ include "r4.schedule" (list . (.Values.flows.sync.schedule | default "7-59/10 * * * *")) }}
{{- end }}
