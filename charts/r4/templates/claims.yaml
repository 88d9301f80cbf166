{{- range $component := concat (list "juicefs" "nfs") (ternary list (list "mongodb") (empty (include "r4.bundlesMongodb" .))) }}
{{- $volume := get $.Values.volumes $component }}
{{- if not (or $volume.existingClaim (include "r4.hostPath" (list $ $component))) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "r4.keptMetadata" (list $ $component) | nindent 2 }}
spec:
  accessModes: [{{ $volume.accessMode }}]
  {{- with $volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $volume.size }}}
{{- end }}
{{- end }}
