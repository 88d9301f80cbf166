{{- /* Generated from workflows/r4_workflows by `r4 workflows chart`. Do not edit. */}}
{{- if include "r4.flowEnabled" (list . "rank") }}
{{- $name := include "r4.name" . }}
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {{- include "r4.metadata" (list . "rank") | nindent 2 }}
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  suspend: {{ .Values.flows.rank.suspend }}
  timezone: {{ .Values.timezone | quote }}
  workflowSpec:
    activeDeadlineSeconds: 13200
    entrypoint: flow
    podMetadata:
      labels: {{- include "r4.selector" (list . "workflow") | nindent 8 }}
    podSpecPatch: {{ .Values.argoInitlessPod | empty | ternary `{"enableServiceLinks": false, "initContainers": [{"name": "init", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}], "containers": [{"name": "wait", "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}` `{"enableServiceLinks": false}` | quote }}
    securityContext: {{- toYaml .Values.podSecurityContext | nindent 6 }}
    serviceAccountName: {{ $name }}-workflow
    synchronization: {{- include "r4.mutexes" (list . "shared" (list "embedding" "rank")) | nindent 6 }}
    templates:
    - activeDeadlineSeconds: 1800
      container:
        command:
        - python
        - -m
        - r4_extractor
        env: {{- include "r4.stepEnv" . | nindent 10 }}
        image: {{ include "r4.image" (list . "extractor") }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        resources: {{- toYaml (mergeOverwrite (fromYaml `{limits: {cpu: '2', memory: 1536Mi}, requests: {cpu: 100m, memory: 384Mi}}`) (.Values.resources.extractor | default dict)) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts: {{- include "r4.volumeMounts" . | nindent 10 }}
        envFrom: {{- toYaml .Values.envFrom | nindent 10 }}
      name: extractor
      retryStrategy:
        backoff:
          duration: 15s
          factor: 2
        limit: 2
        retryPolicy: Always
    - activeDeadlineSeconds: 3600
      container:
        command:
        - python
        - -m
        - r4_embedding
        env: {{- include "r4.shardEnv" . | nindent 10 }}
        image: {{ include "r4.image" (list . "embedding") }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        resources: {{- toYaml (mergeOverwrite (fromYaml `{limits: {cpu: '2', memory: 4096Mi}, requests: {cpu: 100m, memory: 1024Mi}}`) (.Values.resources.embedding | default dict)) | nindent 10 }}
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
      name: embedding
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
        target: extractor embedding rank
        tasks:
        - name: extractor
          template: extractor
        - arguments:
            parameters:
            - name: shard
              value: '{{ `{{item}}` }}'
          depends: extractor.Succeeded || extractor.Failed || extractor.Errored
          name: embedding
          template: embedding
          when: '{{ `{{workflow.duration}}` }} < 13198'
          withSequence:
            count: {{ .Values.shards }}
        - arguments:
            parameters:
            - name: shard
              value: '{{ `{{item}}` }}'
          depends: embedding.Succeeded || embedding.Failed || embedding.Errored
          name: rank
          template: rank
          when: '{{ `{{workflow.duration}}` }} < 13198'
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
  {{ include "r4.schedule" (list . (.Values.flows.rank.schedule | default "3-59/5 * * * *")) }}
{{- end }}
