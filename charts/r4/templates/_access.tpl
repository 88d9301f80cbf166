{{/* An upgrade with --reuse-values has none of these values, so each is read as optional. */}}

{{- define "r4.publicUrl" -}}
{{- $ingress := .Values.ingress -}}
{{- $ofIngress := ternary (printf "https://%s" $ingress.host) "" (and $ingress.enabled (not (empty $ingress.tlsSecret))) -}}
{{ (.Values.env).R4_PUBLIC_URL | default .Values.auth.publicUrl | default $ofIngress | trimSuffix "/" }}
{{- end }}

{{/* The server's variables for signing in and quotas, as a dict. */}}
{{- define "r4.accessVariables" -}}
{{- $auth := .Values.auth -}}
{{- $oidc := $auth.oidc | default dict -}}
{{- $proxy := $auth.proxy | default dict -}}
{{- if and $oidc.issuer $proxy.header }}{{ fail "Set auth.oidc or auth.proxy, not both." }}{{ end -}}
{{- if or $oidc.issuer $proxy.header -}}
  {{- if $auth.openAccess }}{{ fail "auth.openAccess would let everyone past signing in. Turn it off." }}{{ end -}}
  {{- $_ := required "Set auth.publicUrl to the address at which people reach R4." (include "r4.publicUrl" .) -}}
{{- end -}}
{{- if $oidc.issuer }}{{ $_ := required "Set auth.oidc.clientId." $oidc.clientId }}{{ end -}}
{{- if $proxy.header -}}
  {{- if not $proxy.trusted }}{{ fail "Set auth.proxy.trusted to the networks from which the proxy connects." }}{{ end -}}
  {{- /* A pod's address is drawn from a network that every other pod is in too. */ -}}
  {{- if not (or $proxy.existingSecret (and .Values.networkPolicy.enabled .Values.networkPolicy.allowFrom)) -}}
    {{- fail "Any pod could name a reader. Set auth.proxy.existingSecret, or name the proxy in networkPolicy.allowFrom." -}}
  {{- end -}}
{{- end -}}
R4_PUBLIC_URL: {{ include "r4.publicUrl" . | toJson }}
R4_OIDC_ISSUER: {{ $oidc.issuer | default "" | toJson }}
R4_OIDC_CLIENT_ID: {{ $oidc.clientId | default "" | toJson }}
R4_PROXY_HEADER: {{ $proxy.header | default "" | toJson }}
R4_TRUSTED_PROXIES: {{ join "," $proxy.trusted | toJson }}
R4_SIGN_UP: {{ $auth.signUp | default "" | toJson }}
{{- range $name, $limit := .Values.quota }}
{{- if not (kindIs "invalid" $limit) }}
R4_QUOTA_{{ upper $name }}: {{ int64 $limit | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* The server's alone: the steps reach all that these guard through its API. */}}
{{- define "r4.accessSecrets" -}}
{{- $key := .Values.secretKey | default dict -}}
{{- $keySecret := $key.existingSecret | default (and $key.value (printf "%s-key" (include "r4.name" .))) -}}
{{- range list
  (list "R4_OIDC_CLIENT_SECRET" (.Values.auth.oidc).existingSecret "client-secret")
  (list "R4_PROXY_SECRET" (.Values.auth.proxy).existingSecret "secret")
  (list "R4_SECRET_KEY" $keySecret "key")
}}
{{- if index . 1 }}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ last . }}}
{{- end }}
{{- end }}
{{- end }}
