{{/* The node's folder for a volume, or nothing when it is a claim. Takes (list $ volume). */}}
{{- define "r4.hostPath" -}}
{{- $ := first . -}}
{{- $volume := get $.Values.volumes (last .) -}}
{{- if $volume.existingClaim -}}
{{- else if $volume.hostPath -}}
{{ $volume.hostPath }}
{{- else if and $.Values.userspace.appData (not $volume.storageClass) (ne (last .) "mongodb") -}}
{{ $.Values.userspace.appData }}/rss/data
{{- end -}}
{{- end }}

{{/* Takes (list $ volume). */}}
{{- define "r4.volume" -}}
{{- $ := first . -}}
- name: {{ last . }}
{{- with include "r4.hostPath" . }}
  hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
{{- else }}
  persistentVolumeClaim:
    claimName: {{ (get $.Values.volumes (last .)).existingClaim | default (printf "%s-%s" (include "r4.name" $) (last .)) | quote }}
{{- end }}
{{- end }}

{{- define "r4.volumes" -}}
{{ include "r4.volume" (list . "juicefs") }}
{{ include "r4.volume" (list . "nfs") }}
- {name: tmp, emptyDir: {}}
{{- with .Values.userspace.appCache }}
- name: cache
  hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
{{- end }}
{{- end }}

{{- define "r4.volumeMounts" -}}
- {name: juicefs, mountPath: /juicefs}
- {name: nfs, mountPath: /nfs}
- {name: tmp, mountPath: /tmp}
{{- if .Values.userspace.appCache }}
- {name: cache, mountPath: /cache}
{{- end }}
{{- end }}

{{/* A node's folder or a ReadWriteOnce claim is shared only by the pods of one node. The first pod may go anywhere. */}}
{{- define "r4.affinity" -}}
{{- $oneNode := false -}}
{{- range list "juicefs" "nfs" -}}
  {{- $oneNode = or $oneNode (include "r4.hostPath" (list $ .)) (ne (get $.Values.volumes .).accessMode "ReadWriteMany") -}}
{{- end -}}
{{- if $oneNode -}}
podAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    - topologyKey: kubernetes.io/hostname
      labelSelector:
        matchLabels: {{- include "r4.releaseLabels" . | nindent 10 }}
        matchExpressions:
          - {key: app.kubernetes.io/component, operator: In, values: [server, workflow]}
{{- else -}}
{}
{{- end -}}
{{- end }}

{{/* What every Deployment's pod has. None of them talks to Kubernetes. */}}
{{- define "r4.pod" -}}
automountServiceAccountToken: false
{{- /* A Service called r4-kafka would otherwise set R4_KAFKA_PORT. */}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "r4.container" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes (list $ component port type). */}}
{{- define "r4.service" -}}
apiVersion: v1
kind: Service
metadata: {{- include "r4.metadata" (slice . 0 2) | nindent 2 }}
spec:
  type: {{ last . }}
  selector: {{- include "r4.selector" (slice . 0 2) | nindent 4 }}
  ports:
    - {name: main, port: {{ index . 2 }}, targetPort: main}
{{- end }}
