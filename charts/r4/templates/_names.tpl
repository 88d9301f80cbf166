{{/* Starts every name. A release's name that a CronWorkflow or Service cannot carry is cut, and kept apart by a hash. */}}
{{- define "r4.name" -}}
{{- if regexMatch "^[a-z][a-z0-9-]{0,39}$" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
r4-{{ .Release.Name | replace "." "-" | trunc 28 }}-{{ sha256sum .Release.Name | trunc 8 }}
{{- end -}}
{{- end }}

{{- define "r4.releaseLabels" -}}
app.kubernetes.io/name: r4
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "r4.selector" -}}
{{ include "r4.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component), and further annotations if there are any. */}}
{{- define "r4.metadata" -}}
{{- $ := first . -}}
{{- $annotations := deepCopy (ternary (last .) dict (eq (len .) 3)) -}}
{{- with $.Values.title }}{{ $_ := set $annotations "r4/title" . }}{{ end -}}
name: {{ include "r4.name" $ }}-{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "r4.selector" (slice . 0 2) | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- with $annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The same, for what outlives the release. */}}
{{- define "r4.keptMetadata" -}}
{{- $kept := ternary (dict "helm.sh/resource-policy" "keep") dict (first .).Values.volumes.keep -}}
{{ include "r4.metadata" (append . $kept) }}
{{- end }}

{{/* Takes (list $ module). */}}
{{- define "r4.image" -}}
{{- $ := first . -}}
{{- $image := $.Values.image -}}
{{- $tag := $image.tag | default $.Chart.AppVersion | toJson | trimAll "\"" -}}
{{- $usual := printf "%s/%s:%s" (trimSuffix "/" $image.prefix) (last .) $tag -}}
{{ get $image.overrides (last .) | default $usual | quote }}
{{- end }}

{{- define "r4.tokenSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-token" (include "r4.name" .)) | quote }}
{{- end }}

{{/* The next two are empty for "no". This one takes (list $ flow). */}}
{{- define "r4.flowEnabled" -}}
{{- $ := first . -}}
{{- $enabled := (get $.Values.flows (last .)).enabled | toString -}}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") (not $.Values.apiUrl)) }}yes{{ end -}}
{{- end }}

{{- define "r4.bundlesMongodb" -}}
{{- if not (or .Values.apiUrl .Values.mongodb.existingSecret) }}yes{{ end -}}
{{- end }}
