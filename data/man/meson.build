foreach page : ['slicectl.1', 'sliced.conf.5', 'org.sliced.Sliced1.5', 'sliced.8']
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
