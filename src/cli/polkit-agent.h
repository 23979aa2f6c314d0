#pragma once

/* Starts polkit's agent for the terminal, once. It ends with us, and yields to a desktop's agent. */
void polkit_agent_start(void);
