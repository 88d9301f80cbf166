{{/* Takes a dict. Empty values are left out, numbers are written in full, and Kubernetes reads $$ as $. */}}
{{- define "r4.variables" -}}
{{- range $name, $value := . }}
{{- $text := ternary (toString $value) (toJson $value) (kindIs "string" $value) }}
{{- if $text }}
- name: {{ $name | quote }}
  value: {{ $text | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{- define "r4.tokenVariable" -}}
- name: R4_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ include "r4.tokenSecret" . }}, key: token}
{{- end }}

{{/* What the server and the steps have in common. Takes (list $ their own variables). */}}
{{- define "r4.env" -}}
{{- $ := first . -}}
{{- $values := $.Values -}}
{{- $providers := $values.syncProvider -}}
{{- if and $values.apiUrl (not $providers) (not (include "r4.flowEnabled" (list $ "sync"))) -}}
  {{- /* Olares syncs what the manifest lists, and does not pass that list in. */ -}}
  {{- $providers = ($.Files.Get "OlaresManifest.yaml" | fromYaml).options.syncProvider -}}
{{- end -}}
{{- $encoder := $values.encoder -}}
{{- range $providers -}}
  {{- $encoder = $encoder | default (regexFind "model_name=[^&]+" .entryProvider.url | trimPrefix "model_name=") -}}
{{- end -}}
{{- $variables := dict
  "HOME" "/tmp"
  "R4_HOME" "/tmp/r4"
  "R4_LOG_FORMAT" "json"
  "JUICEFS_ROOT_DIRECTORY" "/juicefs"
  "NFS_ROOT_DIRECTORY" "/nfs"
  "XDG_CACHE_HOME" (ternary "/nfs/cache" "/cache" (empty $values.userspace.appCache))
  "TERMINUS_RECOMMEND_SOURCE_NAME" ($values.source | default (ternary "" $.Release.Name (empty $values.apiUrl)))
  "BFL_USER" $values.bfl.username
  "EMBEDDING_METHOD" $encoder
  "SUPPORT_LANGUAGE" (join "," $values.languages)
  "R4_SYNC_PROVIDERS" ($providers | default "")
-}}
{{- range $more := list (last .) $values.env -}}
  {{- range $name, $value := $more }}{{ $_ := set $variables $name $value }}{{ end -}}
{{- end -}}
{{ include "r4.variables" $variables | trim }}
{{ include "r4.tokenVariable" $ }}
{{- end }}

{{- define "r4.stepEnv" -}}
{{- $url := .Values.apiUrl | default (printf "http://%s-server:3010" (include "r4.name" .)) -}}
{{ include "r4.env" (list . (dict "KNOWLEDGE_BASE_API_URL" $url "OMP_NUM_THREADS" 2)) }}
{{- end }}

{{- define "r4.shardEnv" -}}
{{ include "r4.stepEnv" . }}
- name: R4_SHARD
  value: "{{ `{{inputs.parameters.shard}}` }}/{{ .Values.shards }}"
{{- end }}
