---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeoperations.nodes.alibabacloud.com
spec:
  group: nodes.alibabacloud.com
  names:
    kind: NodeOperation
    listKind: NodeOperationList
    plural: nodeoperations
    singular: nodeoperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.risk
      name: Risk
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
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
          NodeOperation is a user's own repair, a script or an OOS template, which rules
          can name as a healer. It is root on every node, so the install must allow custom
          operations first. Rules use its whole name, including the -VERSION at the end of
          one saved from ACK's add-on. These names are reserved: collect-diagnostics,
          restart-ntpd, restart-kubelet, prune-containers, prune-images, vacuum-logs,
          cordon, restart-runtime, drain, reboot and force-reboot.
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
            description: 'NodeOperationSpec says what to run: exactly one of script,
              content and template.'
            properties:
              args:
                description: |-
                  Args is from ACK's add-on and must be empty, since how ACK passes it is not
                  documented. Begin the script with "set -- ARGS" instead.
                type: string
              batch:
                description: |-
                  Batch is from ACK's add-on and is ignored: a job is for one node, and the
                  NodeRepairer's limits say how many nodes are repaired at once.
                items:
                  format: int32
                  type: integer
                type: array
              content:
                description: Content is a script in base64, as ACK's add-on keeps
                  it.
                type: string
              description:
                description: Description tells an approver, in one sentence, what
                  the operation does.
                maxLength: 300
                type: string
              forward:
                description: |-
                  Forward is from ACK's add-on and is ignored, as there are no batches to move
                  between. Risk and a rule's approval say when a person is asked.
                type: string
              internal:
                description: Internal is from ACK's add-on and is ignored, as there
                  are no batches to wait between.
                format: int32
                type: integer
              retry:
                description: |-
                  Retry is from ACK's add-on and is ignored: a step is never sent twice, since
                  one that failed may have done half of its work. The rule's next healer follows.
                format: int32
                type: integer
              risk:
                default: disruptive
                description: Risk is disruptive unless stated, and a disruptive operation
                  asks first.
                enum:
                - low
                - disruptive
                type: string
              script:
                description: |-
                  Script is run as root by sh, or by bash if its #! line says so (with no flags). It may
                  have 11 KiB, and succeeds by exiting with 0. Windows line ends and a byte-order mark are
                  removed. Whoever can read NodeJobs or OOS executions can read it, so keep secrets out.
                maxLength: 16384
                type: string
              template:
                description: Template is an OOS template to run in place of a script.
                properties:
                  name:
                    description: Name is the template's name in OOS, in the region
                      of the node.
                    type: string
                  parameters:
                    description: |-
                      Parameters is an object of up to 8 KiB, whose values keep their types. The bot
                      adds regionId and targets for the node's instance, as the ACS-ECS-Bulky templates
                      take them. For a template that names its instance otherwise, write $(INSTANCE_ID)
                      as a whole value, such as "instanceId: $(INSTANCE_ID)". The bot then adds
                      nothing, and $(REGION_ID) gives the region. Targets, a region or an instance id
                      of your own are refused. Keep secrets out, as from a script.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Version is such as v2. The default is the latest,
                      which can change after an approval.
                    type: string
                required:
                - name
                type: object
              timeout:
                default: 300
                description: |-
                  Timeout is how many seconds the operation may take, up to 3600. A script is then
                  stopped. A template is not: its job ends as Unknown some minutes later.
                format: int32
                type: integer
              version:
                description: 'Version is from ACK''s add-on and is ignored: each NodeJob
                  records the script that it ran.'
                type: string
            type: object
          status:
            description: Status may hold unknown fields, as one saved from ACK's add-on
              can.
            properties:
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
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
