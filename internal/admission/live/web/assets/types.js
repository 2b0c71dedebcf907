/**
 * The service's answers, as far as the page reads them. Times are RFC 3339.
 *
 * @typedef {Record<string, number>} Amounts
 * @typedef {{running: boolean, last_at?: string, last_outcome?: string}} Training
 * @typedef {{observed_at: string, shadow: boolean, mirrored: boolean, demo?: boolean, nodes: number, open_nodes: number,
 *   overfull_nodes: number, dead_nodes: number, stranded: number, capacity: Amounts, used: Amounts,
 *   running: number, waiting: number, revenue_per_hour: number, evictions: number, learning: boolean, training: Training,
 *   slurm?: Slurm}} Status
 * @typedef {{mean_bounded_slowdown: number, mean_seconds: number, widest_tenth_p99_seconds: number}} SlurmWaits
 * @typedef {{jobs: number, from: string, slowdown_change_share: number, slurm_alone: SlurmWaits, with_usher: SlurmWaits,
 *   recorded: SlurmWaits}} SlurmPrediction
 * @typedef {{order: string, cap: number, factors: number, read_at: string, trouble?: string, history_jobs: number, stands_aside: boolean,
 *   prediction?: SlurmPrediction}} Slurm
 * @typedef {{name: string, arrivals: number[], forecast: number[], requests: number, refused: number, no_room: number,
 *   too_large: number, policy_rejected: number, admit_all_rejected: number, last_reason?: string,
 *   policy_evicted: number, admit_all_evicted: number, mean_lifetime_seconds?: number}} TypeOverview
 * @typedef {{revenue: number, rejected: number, evicted: number}} Outcome
 * @typedef {{baseline: "admit-all" | "recorded", since: string, after_shadow?: boolean, requests: number,
 *   under_policy: Outcome, under_baseline: Outcome,
 *   gain_share?: number, gain_split?: {placement_share: number, admission_share: number},
 *   lacks?: "placements" | "refusals", why_no_gain?: string, caveat?: string}} Comparison
 * @typedef {{status: Status, hour_starts_at: string[], policy_revenue: number[], admit_all_revenue: number[],
 *   policy_evicted: number[], admit_all_evicted: number[], comparison: Comparison,
 *   types: TypeOverview[], promises: Standing[], eviction_promises: EvictionPromise[],
 *   penalties: number, headroom_nodes: number, waits: Waits[],
 *   shadow_waits: Waits[]}} Overview
 * @typedef {{type?: string, customer?: string, window: "long_run" | "day" | "week" | "month" | "year"}} Promised
 * @typedef {Promised & {max_evicted_share: number, admitted: number, evicted: number}} EvictionPromise
 * @typedef {Promised & {max_rejected_share: number, requests: number, rejected: number, rejected_share: number, kept: boolean,
 *   protected: boolean, kept_nodes: number}} Standing
 * @typedef {{type?: string, customer?: string, started: number, dropped: number, mean_seconds: number,
 *   median_seconds: number, p99_seconds: number}} Waits
 * @typedef {{name: string, pool: string, state: string, capacity: Amounts, used: Amounts, copies: number,
 *   overfull: boolean, labels?: Record<string, string>, load_index?: number}} ClusterNode
 * @typedef {{nodes: ClusterNode[], next?: string}} NodePage
 * @typedef {{switched_at: string, version: number, pinned: boolean, why: string}} Switch
 * @typedef {{live: {version: number, origin: string, created_at: string, why: string, words: string},
 *   pinned: boolean, rolls_back_to?: number, history: Switch[]}} Policies
 * @typedef {{id: string, type?: string, from: string, to: string, factor: number, note?: string}} KnownEvent
 */

/**
 * Requests and customers.
 *
 * @typedef {"waiting" | "admitted" | "released" | "rejected" | "evicted"} RequestStatus
 * @typedef {{reason: string, expected_start_at?: string, priority: number, site_factor: number}} SlurmJob
 * @typedef {{id: string, status: RequestStatus, nodes: string[], devices?: number[][], reasons: string[],
 *   type: string, customer?: string, user?: string, job_name?: string, demand: Amounts, count: number, price_per_hour: number,
 *   spread?: string, spread_group?: string, evictable?: boolean, priority_tier?: number,
 *   arrived_at: string, started_at?: string, ended_at?: string, expires_at?: string,
 *   expected_start?: string, latest_start?: string, waits_for?: string, gives_up_at?: string,
 *   evicts?: string[], evicted_by?: string, ready_at?: string, stop_by?: string,
 *   slurm?: SlurmJob, position: number, policy_version: number, shadow?: string}} ClusterRequest
 * @typedef {{requests: ClusterRequest[], total: number}} QueuePage
 * @typedef {{requests: ClusterRequest[], next?: string, searched_to?: string}} SearchPage
 * @typedef {{name: string, parent?: string, entitled_share?: number, usage_share?: number,
 *   quota?: Amounts, limit?: Amounts, max_running?: number,
 *   running: number, used: Amounts, used_share: number, waiting: number, waiting_since?: string}} Customer
 * @typedef {{customers: Customer[], total: number}} CustomerPage
 * @typedef {Customer & {children: Customer[], waits?: Waits, promises: Standing[], eviction_promises: EvictionPromise[],
 *   evicted: number, recent_evictions: number, latest_evicted: ClusterRequest[]}} CustomerReport
 */

/**
 * What one address shows. Each module under pages/ exports a function that makes one. Its update fetches what it needs,
 * and gives the title. Its destroy, if any, frees what it holds outside its element.
 * @typedef {{query: URLSearchParams, status: Status}} Visit
 * @typedef {{element: HTMLElement, update: (visit: Visit) => Promise<string>, destroy?: () => void}} Page
 * @typedef {(refresh: () => Promise<void>) => Page} MakePage
 */

/**
 * What every section is given at each refresh. It fetches for itself what it alone needs.
 * @typedef {Overview & {events: KnownEvent[]}} View
 */

/**
 * One part of the overview. Each module under sections/ exports a function that makes one.
 * @typedef {{element: HTMLElement, update: (view: View) => void | Promise<void>, destroy?: () => void}} Section
 * @typedef {(refresh: () => Promise<void>) => Section} MakeSection
 */

export {};
