{{- /* Opens one component's port to some peers, or with none to all. Takes (list $ component peers). */}}
{{- define "r4.opening" -}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "r4.metadata" (slice . 0 2) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "r4.selector" (slice . 0 2) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: main}]
      {{- with last . }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $allowFrom := .Values.networkPolicy.allowFrom }}
{{- $release := dict "podSelector" (dict "matchLabels" (include "r4.releaseLabels" . | fromYaml)) }}
# Nothing comes in but what the policies below let in. Going out stays open, since feeds may be anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "r4.metadata" (list . "closed") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "r4.releaseLabels" . | nindent 6 }}
  policyTypes: [Ingress]
{{- if not .Values.apiUrl }}
{{- $public := and (not $allowFrom) (or .Values.ingress.enabled (ne .Values.server.service.type "ClusterIP")) }}
{{ include "r4.opening" (list . "server" (ternary list (prepend $allowFrom $release) $public)) }}
{{- end }}
{{- if include "r4.bundlesMongodb" . }}
{{- $server := dict "podSelector" (dict "matchLabels" (include "r4.selector" (list . "server") | fromYaml)) }}
{{ include "r4.opening" (list . "mongodb" (list $server)) }}
{{- end }}
{{- if .Values.stream.enabled }}
{{ include "r4.opening" (list . "predictor" (prepend $allowFrom $release)) }}
{{- end }}
{{- end }}
