---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: noderepairers.nodes.alibabacloud.com
spec:
  group: nodes.alibabacloud.com
  names:
    kind: NodeRepairer
    listKind: NodeRepairerList
    plural: noderepairers
    singular: noderepairer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.activeRules
      name: Rules
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Valid")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          NodeRepairer is a list of rules that say which healers to try on which fault.
          Rules of all NodeRepairers count, in name order, and the first match wins.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeRepairerSpec belongs to the user. The bot never writes
              it.
            properties:
              barRequester:
                description: |-
                  BarRequester keeps whoever asked for a repair from approving it. On
                  default-node-repairer it applies to the whole install.
                type: boolean
              limits:
                description: Limits count only on default-node-repairer.
                properties:
                  maxAsks:
                    description: MaxAsks is how many nodes with the same fault may
                      have an ask out at once, expired ones included. The default
                      is 20.
                    format: int32
                    minimum: 1
                    type: integer
                  maxAttempts:
                    description: MaxAttempts is how many repairs one fault may get
                      on a node in 24 hours, across relapses. The default is 3.
                    format: int32
                    minimum: 1
                    type: integer
                  maxAttemptsPerNode:
                    description: MaxAttemptsPerNode is the same for all of a node's
                      faults together. The default is twice maxAttempts.
                    format: int32
                    minimum: 1
                    type: integer
                  maxBlips:
                    description: |-
                      MaxBlips is how often within an hour a fault may come and go, each time too briefly
                      for a card, before the node is reported as flapping. The default is 4.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  maxControlPlane:
                    description: MaxControlPlane is how many control-plane nodes may
                      be disrupted at once. The default is 1.
                    format: int32
                    minimum: 0
                    type: integer
                  maxDisrupted:
                    description: MaxDisrupted is how many nodes of one pool may have
                      a disruptive job at once. The default is 1.
                    format: int32
                    minimum: 0
                    type: integer
                  maxFailedNodes:
                    description: MaxFailedNodes suspends an operation that has failed
                      to cure this many nodes in a row. The default is 3.
                    format: int32
                    minimum: 1
                    type: integer
                  maxJobs:
                    description: MaxJobs is how many jobs may be open at once. The
                      default is 10.
                    format: int32
                    minimum: 1
                    type: integer
                  maxJobsPerHour:
                    description: MaxJobsPerHour is how many jobs may start within
                      an hour. The default is 120.
                    format: int32
                    minimum: 1
                    type: integer
                  maxParked:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxParked is how many nodes of one pool the bot may leave cordoned: a count,
                      or a percentage that is rounded up. The default is 10%.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, such as 3, or a percentage, such as
                        20%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[0-9]{1,2})%$'')'
                  maxUnhealthy:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnhealthy holds every repair while more nodes than this are sick: a
                      count, or a percentage that is rounded up. The default is 20%.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, such as 3, or a percentage, such as
                        20%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[0-9]{1,2})%$'')'
                  maxUnhealthyPerPool:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxUnhealthyPerPool does the same within a node pool,
                      and always allows one node. The default is maxUnhealthy.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, such as 3, or a percentage, such as
                        20%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[0-9]{1,2})%$'')'
                  maxUnhealthyPerZone:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxUnhealthyPerZone does the same within a zone,
                      and always allows one node. The default is maxUnhealthy.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, such as 3, or a percentage, such as
                        20%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[0-9]{1,2})%$'')'
                type: object
              maintenanceWindows:
                description: |-
                  MaintenanceWindows add "Approve for the next window" to the asks of this resource's
                  rules. Those of default-node-repairer serve every resource that has none.
                items:
                  description: Window is a time for maintenance that comes again and
                    again.
                  properties:
                    duration:
                      description: Duration is how long after that a repair may still
                        start.
                      maxLength: 32
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    schedule:
                      description: Schedule is a cron expression for its start, such
                        as "0 2 * * SAT".
                      maxLength: 128
                      type: string
                    timeZone:
                      description: TimeZone is an IANA name, such as Asia/Shanghai.
                        The default is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 20
                type: array
              mode:
                description: Mode applies to this resource's rules. On default-node-repairer
                  it applies to the whole install.
                enum:
                - repair
                - observe
                type: string
              protectedPods:
                description: ProtectedPods counts only on default-node-repairer.
                properties:
                  maxWait:
                    description: MaxWait is how long to wait for them to end before
                      asking anyway. The default is 72h.
                    maxLength: 32
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  selector:
                    description: Selector matches pods by their labels, in every namespace.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              rules:
                items:
                  description: Rule pairs a fault with a ladder of healers.
                  properties:
                    allowedApprovers:
                      description: |-
                        AllowedApprovers are the Slack ids of the users and user groups who may approve
                        this rule's steps, in place of the install's. The install's can still say no.
                      items:
                        maxLength: 32
                        pattern: ^[UWS][A-Z0-9]+$
                        type: string
                      maxItems: 20
                      type: array
                    barRequester:
                      description: BarRequester keeps whoever asked for one of this
                        rule's repairs from approving it.
                      type: boolean
                    channel:
                      description: Channel is the id of the Slack channel for this
                        rule's cards, in place of the install's.
                      maxLength: 32
                      pattern: ^[CG][A-Z0-9]+$
                      type: string
                    detector:
                      description: Detector says when a rule applies.
                      properties:
                        cause:
                          description: Cause is a diagnosed cause such as pleg-unhealthy,
                            for type cause.
                          maxLength: 63
                          type: string
                        conditionType:
                          description: ConditionType is the node condition to watch,
                            for type conditionType.
                          maxLength: 316
                          type: string
                        for:
                          description: For is how long the fault must last before
                            anything happens. The default is no wait.
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                          type: string
                        messagePattern:
                          description: MessagePattern is a regular expression (RE2)
                            that the event's message must contain.
                          maxLength: 1024
                          type: string
                        minCount:
                          description: MinCount is how often the event must have happened.
                            The default is 1.
                          format: int32
                          minimum: 1
                          type: integer
                        paused:
                          description: Paused keeps the card and stops the rule's
                            repairs.
                          type: boolean
                        reason:
                          description: Reason is the reason of a node event, for type
                            event.
                          maxLength: 128
                          type: string
                        type:
                          description: DetectorType says what a detector looks at.
                          enum:
                          - conditionType
                          - cause
                          - event
                          type: string
                        within:
                          description: Within is how far back events count. The default
                            is 10m.
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                          type: string
                      required:
                      - type
                      type: object
                    healers:
                      description: Healers are tried in order, each only if the last
                        did not heal. With none, the bot only tells.
                      items:
                        description: Healer is one step of a ladder.
                        properties:
                          approval:
                            description: Approval is none or required. Without it,
                              disruptive operations ask and low-risk ones do not.
                            enum:
                            - none
                            - required
                            type: string
                          approvers:
                            description: Approvers is how many different people must
                              approve. Setting it makes the step ask.
                            format: int32
                            maximum: 5
                            minimum: 1
                            type: integer
                          nodeOperation:
                            description: NodeOperation names a built-in operation
                              or a NodeOperation.
                            maxLength: 253
                            type: string
                          type:
                            enum:
                            - nodejob
                            type: string
                        required:
                        - nodeOperation
                        type: object
                      maxItems: 10
                      type: array
                    mode:
                      description: 'Mode is repair (the default), or observe: say
                        what would be done and touch nothing.'
                      enum:
                      - repair
                      - observe
                      type: string
                    name:
                      description: Name is shown on cards and in NodeJobs.
                      maxLength: 63
                      type: string
                    nodeSelector:
                      description: NodeSelector limits the rule to some nodes. Without
                        it the rule covers all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - detector
                  type: object
                maxItems: 200
                type: array
            type: object
          status:
            description: NodeRepairerStatus says what the bot made of the rules.
            properties:
              activeRules:
                description: ActiveRules counts the rules in use. A rule with a mistake
                  is skipped.
                format: int32
                type: integer
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
