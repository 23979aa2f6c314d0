# Protects PostgreSQL and caps a backup, on hosts that have sliced installed.
# A second run changes nothing:
#
#   ansible-playbook -i HOST, playbook.yml

- name: Protect the database
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Run sliced
      ansible.builtin.systemd:
        name: sliced
        enabled: true
        state: started

    - name: Write a drop-in
      ansible.builtin.copy:
        dest: /etc/sliced/sliced.conf.d/50-backup.conf
        content: |
          [Slice backup]
          IOWeight=10
        mode: "0644"
        validate: slicectl check %s

    - name: Apply the policy
      ansible.builtin.command: slicectl --json {{ item }}
      loop:
        - reload
        - protect postgresql@.service
        - set backup.slice IOWriteBandwidthMax='/srv 50M'
      register: result
      changed_when: (result.stdout | from_json).changed | default(false)
