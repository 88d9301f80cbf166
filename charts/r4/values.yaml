# docs/deployment.md explains the choices; values.schema.json checks them.

# Addresses of feeds that the default reader is subscribed to when the server starts.
feeds: []
# Providers of ready-made packages, in the form of an Olares manifest:
#   - provider: example
#     feedName: news
#     feedProvider: {url: "https://provider.example/feeds?feed_name=news"}
#     entryProvider: {url: "https://provider.example/entries?feed_name=news&model_name=bert_v3", syncDate: 15}
syncProvider: []
# granite_v1, bert_v2, bert_v3, a sentence-transformers model or a folder. Empty: the provider's model, else bert_v3 if
# the volume holds its packages, else granite_v1.
encoder: ""
# Empty keeps every language.
languages: []
# The name under which knowledge files the results. Empty: r4, or the release's name when apiUrl is set.
source: ""
# Further variables for the server and every step (docs/configuration.md), and Secrets or ConfigMaps that hold some.
env: {}
envFrom: []

image:
  # Images are <prefix>/<module>:<tag>. scripts/images builds them.
  prefix: localhost/r4
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # A whole reference for one module, such as `rank: registry.example/rank:test`.
  overrides: {}
imagePullSecrets: []

# An empty schedule is the flow's own; `r4 workflows render` shows them.
# `auto` is on, unless apiUrl names a platform's server.
flows:
  sync: {enabled: auto, schedule: "", suspend: false}
  embedding: {enabled: true, schedule: "", suspend: false}
  recall: {enabled: true, schedule: "", suspend: false}
  crawler: {enabled: auto, schedule: "", suspend: false}
  rank: {enabled: true, schedule: "", suspend: false}
  train: {enabled: true, schedule: "", suspend: false}
  collab: {enabled: auto, schedule: "", suspend: false}
  imports: {enabled: auto, schedule: "", suspend: false}
timezone: Etc/UTC
# The controller's version, which matters only before 3.6. Empty: 3.5 with Olares' values, else 3.6 or later.
argoVersion: ""
# Whether the controller has Argo 4.1's `initlessPod` turned on.
argoInitlessPod: false
# Pods that share the readers, side by side, in embedding, recall, prerank, train and rank.
shards: 1
# Laid over a step's measured resources, such as `rank: {limits: {memory: 4Gi}}`.
resources: {}

auth:
  # The service token. Empty: one is generated at install and kept.
  token: ""
  # A Secret with the key `token`, in place of the above.
  existingSecret: ""
  # Lets clients in without a token, which upstream's programs need.
  openAccess: false
  # The address at which people reach R4, for `oidc` and `proxy`. Empty: the Ingress's, if it has a tlsSecret.
  publicUrl: ""
  # Signing in through an OpenID provider, or else a proxy, beside tokens (docs/access.md).
  oidc:
    issuer: ""
    clientId: ""
    # A Secret with the key `client-secret`. Empty: the client is a public one.
    existingSecret: ""
  proxy:
    # Such as Remote-User.
    header: ""
    # The addresses or networks from which the proxy connects.
    trusted: []
    # A Secret with the key `secret`, which the proxy sends as X-R4-Proxy-Secret.
    # Without one, networkPolicy.allowFrom must name the proxy's pods.
    existingSecret: ""
  # Whoever the provider or proxy lets in may become a reader.
  signUp: false

# For each reader. Null: R4's default (docs/configuration.md). `r4 users quota` sets one reader's.
quota:
  feeds: null
  imports: null

# Encrypts feeds' logins and import keys. With neither, the server makes a key on the nfs volume (docs/operation.md).
secretKey:
  value: ""
  # A Secret with the key `key`.
  existingSecret: ""

server:
  replicas: 1
  service:
    type: ClusterIP
  podAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    # It leaves room for a collaborative build, unless env.R4_COLLAB_REBUILD_SECONDS is 0.
    limits: {memory: 4Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

mongodb:
  # A Secret with the key `uri`, for a MongoDB of your own. Empty: one is bundled.
  existingSecret: ""
  # The bundled one's password. Empty: one is generated at install and kept.
  password: ""
  image: docker.io/library/mongo:8.0
  cacheGB: 0.25
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}

# Each is an existing claim, else a folder on the node, else a new claim of the storage class (empty: the default).
# Pods are kept on one node unless both juicefs and nfs are ReadWriteMany claims.
volumes:
  juicefs: {existingClaim: "", hostPath: "", storageClass: "", accessMode: ReadWriteOnce, size: 10Gi}
  nfs: {existingClaim: "", hostPath: "", storageClass: "", accessMode: ReadWriteOnce, size: 10Gi}
  mongodb: {existingClaim: "", hostPath: "", storageClass: "", accessMode: ReadWriteOnce, size: 10Gi}
  # `helm uninstall` leaves the claims, and the Secrets that open them.
  keep: true

networkPolicy:
  enabled: true
  # Peers that may reach the server and the predictor, beside this release's pods: an ingress controller, Prometheus.
  # While it is empty, an Ingress or a Service that is not ClusterIP opens the server's port to all.
  allowFrom: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []

# Streaming factorisation on a Kafka of your own (docs/streaming.md).
stream:
  enabled: false
  brokers: ""
  # Empty: the release's name.
  group: ""
  partitions: 4
  # With more than one, a refeeder is deployed.
  iterations: 1
  delaySeconds: 60
  # R4_STREAM_* and R4_KAFKA_* variables, and Secrets that hold some, such as R4_KAFKA_SASL_PASSWORD.
  env: {}
  envFrom: []
  # Mounted at /etc/kafka.
  certificatesSecret: ""
  learner:
    replicas: 1
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
  refeeder:
    replicas: 1
    resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
  predictor:
    replicas: 1
    resources: {requests: {cpu: 100m, memory: 384Mi}, limits: {memory: 2Gi}}

# Olares sets these. With apiUrl, the steps use that server, and neither a server nor MongoDB is deployed.
apiUrl: ""
title: ""
bfl:
  username: ""
userspace:
  appData: ""
  appCache: ""
