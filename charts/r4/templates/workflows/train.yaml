{{- /* Generated from workflows/r4_workflows by `r4 workflows chart`. Do not edit. */}}
{{- if include "r4.flowEnabled" (list . "train") }}
{{- $name := include "r4.name" . }}
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {{- include "r4.metadata" (list . "train") | nindent 2 }}
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  suspend: {{ .Values.flows.train.suspend }}
  timezone: {{ .Values.timezone | quote }}
  workflowSpec:
    activeDeadlineSeconds: 6000
    entrypoint: flow
    podMetadata:
      labels: {{- include "r4.selector" (list . "workflow") | nindent 8 }}
    podSpecPatch: {{ .Values.argoInitlessPod | empty | ternary `{"enableServiceLinks": false, "initContainers": [{"name": "init", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}], "containers": [{"name": "wait", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}` `{"enableServiceLinks": false}` | quote }}
    securityContext: {{- toYaml .Values.podSecurityContext | nindent 6 }}
    serviceAccountName: {{ $name }}-workflow
    synchronization: {{- include "r4.mutexes" (list . "shared" (list "rank")) | nindent 6 }}
    templates:
    - activeDeadlineSeconds: 1800
      container:
        command:
        - python
        - -m
        - r4_train
        env: {{- include "r4.shardEnv" . | nindent 10 }}
        image: {{ include "r4.image" (list . "train") }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        resources: {{- toYaml (mergeOverwrite (fromYaml `{limits: {cpu: '2', memory: 1024Mi}, requests: {cpu: 100m, memory: 256Mi}}`) (.Values.resources.train | default dict)) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts: {{- include "r4.volumeMounts" . | nindent 10 }}
        envFrom: {{- toYaml .Values.envFrom | nindent 10 }}
      inputs:
        parameters:
        - name: shard
      name: train
      retryStrategy:
        backoff:
          duration: 15s
          factor: 2
        limit: 2
        retryPolicy: Always
    - activeDeadlineSeconds: 1200
      container:
        command:
        - python
        - -m
        - r4_rank
        env: {{- include "r4.shardEnv" . | nindent 10 }}
        image: {{ include "r4.image" (list . "rank") }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        resources: {{- toYaml (mergeOverwrite (fromYaml `{limits: {cpu: '2', memory: 1024Mi}, requests: {cpu: 100m, memory: 256Mi}}`) (.Values.resources.rank | default dict)) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts: {{- include "r4.volumeMounts" . | nindent 10 }}
        envFrom: {{- toYaml .Values.envFrom | nindent 10 }}
      inputs:
        parameters:
        - name: shard
      name: rank
      retryStrategy:
        backoff:
          duration: 15s
          factor: 2
        limit: 2
        retryPolicy: Always
    - dag:
        failFast: false
        target: train rank
        tasks:
        - arguments:
            parameters:
            - name: shard
              value: '{{ `{{item}}` }}'
          name: train
          template: train
          withSequence:
            count: {{ .Values.shards }}
        - arguments:
            parameters:
            - name: shard
              value: '{{ `{{item}}` }}'
          depends: train.Succeeded || train.Failed || train.Errored
          name: rank
          template: rank
          when: '{{ `{{workflow.duration}}` }} < 5998'
          withSequence:
            count: {{ .Values.shards }}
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
  {{ include "r4.schedule" (list . (.Values.flows.train.schedule | default "55 * * * *")) }}
{{- end }}
