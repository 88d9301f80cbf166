{{- $name := printf "%s-workflow" (include "r4.name" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "r4.metadata" (list . "workflow") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "r4.metadata" (list . "workflow") | nindent 2 }}
# All that Argo's executor needs, to report how a step ended.
rules:
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "r4.metadata" (list . "workflow") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
