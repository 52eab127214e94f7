pytest_plugins = ["tests.simulink_bridge.plugin"]
