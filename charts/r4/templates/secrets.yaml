{{- /* The value given, else the one that the cluster already holds, else a new one. Takes (list $ component key given). */}}
{{- define "r4.secretValue" -}}
{{- $ := first . -}}
{{- $held := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "r4.name" $) (index . 1)) -}}
{{ last . | default (dig "data" (index . 2) "" $held | b64dec) | default (randAlphaNum 40) }}
{{- end }}

{{- if not .Values.auth.existingSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "r4.keptMetadata" (list . "token") | nindent 2 }}
data:
  token: {{ include "r4.secretValue" (list . "token" "token" .Values.auth.token) | b64enc | quote }}
{{- end }}
{{- $key := .Values.secretKey | default dict }}
{{- if and $key.value (not $key.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "r4.keptMetadata" (list . "key") | nindent 2 }}
data:
  key: {{ b64enc $key.value | quote }}
{{- end }}
{{- if include "r4.bundlesMongodb" . }}
{{- $password := include "r4.secretValue" (list . "mongodb" "password" .Values.mongodb.password) }}
{{- $held := lookup "v1" "Secret" .Release.Namespace (printf "%s-mongodb" (include "r4.name" .)) }}
{{- if and $held (ne (b64dec $held.data.password) $password) }}
{{- fail (printf "MongoDB keeps the password of its first start. Leave mongodb.password empty; or change the password in MongoDB, delete the Secret %s and upgrade again." $held.metadata.name) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "r4.keptMetadata" (list . "mongodb") | nindent 2 }}
data:
  password: {{ b64enc $password | quote }}
  uri: {{ printf "mongodb://r4:%s@%s-mongodb:27017/r4?authSource=admin" (urlquery $password) (include "r4.name" .) | b64enc | quote }}
{{- end }}
