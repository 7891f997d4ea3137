# Every bound on the request path. docs/security.md lists them for users.

cpdef enum:
    # HTTP
    MAX_HEAD_BYTES = 65536
    MAX_HEADERS = 128
    MAX_BODY_BYTES = 131072
    MAX_WIRE_BYTES = 1048576  # a request with its chunk framing and trailers
    MAX_ORIGIN_BYTES = 300
    MAX_CONNECTIONS = 16384  # per worker
    MAX_PIPELINED = 1024
    PAUSE_PIPELINED = 32  # reading stops here until answers have left
    MAX_IN_FLIGHT = 2048  # whole requests that wait for Redis, per worker
    MAX_UNFINISHED_BYTES = 67108864  # of all the requests that are still arriving, per worker
    ORDINARY_REQUEST_BYTES = 8192  # a request this small may go on arriving even then
    SEND_BUFFER_BYTES = 65536  # in the kernel, per connection
    REQUEST_TIMEOUT_S = 10  # also for a client to read its answers
    CROWDED_IDLE_TIMEOUT_S = 10  # in place of the setting, while three quarters of the connections are taken
    LINGER_TIMEOUT_S = 2

    # The envelope and its JSON
    MAX_CREDENTIAL_BYTES = 512
    MAX_RECORDS = 8
    MAX_RECORD_BYTES = 65536
    MAX_JSON_DEPTH = 16
    MAX_NUMBER_BYTES = 64
    MAX_STRING_BYTES = 2048
    MAX_URL_BYTES = 8192
    MAX_LINKED_ID_BYTES = 1024
    MAX_TAGS_BYTES = 16384
    MAX_LIST_ITEMS = 1024
    MAX_SIGNALS = 64  # an event has a bit for each
    MAX_PROBES = 64

    # Resolution
    BUCKET_VISITORS = 8
    MAX_CANDIDATES = 10
    PROFILE_NETWORKS = 4
    PROFILE_LINEAGES = 4
    LINEAGE_REQUESTS = 4  # a lineage's latest requests, which are remembered for good
    OVERTAKING_MS = 30000  # so are all that it sealed this recently, since tabs overtake each other
    MAX_RECEIPTS = 256  # but no more than this
    MAX_VISITOR_IN_FLIGHT = 128  # token visits of one visitor that use Redis at once, per worker; more wait
    MAX_RESERVATIONS = 32  # of browsers with one user agent at one address
    RESERVATION_MS = 5000
    FIRST_CONTACT_WINDOW_S = 600
    SITTING_MS = 3600000
    CROWD_DAYS = 30
    TOKEN_LIFETIME_DAYS = 400
    AUDIT_GAP_MS = 50  # between two audits of one worker
    MAX_AUDITED_SITES = 64

    # Relations
    MAX_RELATIONS = 8  # in a profile
    MAX_LOOKALIKE_RELATIONS = 5  # twins and candidates are added only while a profile has fewer relations
    MAX_INDEXED_RELATIONS = 4096
    TWIN_RUN_IDS = 3  # new IDs for one line of twins, within the days below
    RELATION_FINDING_DAYS = 7  # a finding that comes of a relation shows for this long
    MAX_ADDRESS_MACHINES = 12  # an address with this many is too busy for `same_machine`
    MACHINE_DAYS = 30
    MAX_LEAVING_LINEAGES = 8  # marks in a profile
    MAX_QUEUED_SPLITS = 100000  # of a site, whose pairs have yet to move

    # Risk
    MAX_FINDINGS = 64  # a result has a bit for each
    BURST_WINDOW_S = 600
    ADDRESS_BURST_VISITORS = 5  # new ones within that window
    NETWORK_BURST_VISITORS = 20
    BURST_REMEMBERED_MS = 3600000  # a visitor that came in a burst shows it for this long
    BUSY_DAY_VISITS = 100
    FASTEST_KM_PER_HOUR = 1000
    LOCATION_ERROR_KM = 500  # on top of the error that the data admits

    # Decisions
    VERDICT_SHARE = 1024  # verdicts of one visitor that a worker puts in batches, within the time below
    VERDICT_SHARE_MS = 600000
    KEPT_VERDICTS = 32  # of those beyond it, the latest
    MAX_VERDICT_CLAIM_BYTES = 256  # of the browser's linked ID

    # Redis
    VIRTUAL_NODES = 150
    REDIS_TICK_MS = 50
    REDIS_DEADLINE_MS = 500
    MAX_REDIS_PENDING = 65536  # commands per connection; a power of two
    MAX_REDIS_REPLY_BYTES = 16777216  # the largest is a cluster's table of slots
    MAX_REDIRECTS = 5
    REDIS_FULL_PERCENT = 80  # of maxmemory: new visitors are refused, so that known ones keep their room

    # Events
    BATCH_EVENTS = 1000
    BATCH_MS = 100
    MAX_QUEUED_BYTES = 67108864  # cut batches that wait for the disk, per worker
