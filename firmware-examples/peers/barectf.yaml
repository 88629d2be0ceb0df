# Every optional field is off, and every field is whole bytes, which barectf stores without shifts.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    native-byte-order: little-endian
    $field-type-aliases:
      u8: { class: unsigned-integer, size: 8, alignment: 8 }
      u16: { class: unsigned-integer, size: 16, alignment: 8 }
      u32: { class: unsigned-integer, size: 32, alignment: 8 }
    $features:
      magic-field-type: false
      uuid-field-type: false
      data-stream-type-id-field-type: false
    clock-types:
      timer: { frequency: 25000000, $c-type: uint32_t }
    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: timer
        $features:
          packet:
            total-size-field-type: u16
            content-size-field-type: u16
            beginning-timestamp-field-type: false
            end-timestamp-field-type: false
            discarded-event-records-counter-snapshot-field-type: false
          event-record:
            type-id-field-type: u8
            timestamp-field-type: u32
        event-record-types:
          begin: {}
          end: {}
          value:
            payload-field-type:
              class: structure
              members:
                - value: u32
          # A scheduler's events. An id is the low 32 bits of an address.
          interrupt_enter:
            payload-field-type: { class: structure, members: [number: u8] }
          interrupt_exit: {}
          ready:
            payload-field-type: { class: structure, members: [task: u32] }
          switch:
            payload-field-type: { class: structure, members: [task: u32] }
          receive:
            payload-field-type: { class: structure, members: [queue: u32, level: u8] }
          wait:
            payload-field-type: { class: structure, members: [queue: u32] }
          idle: {}
